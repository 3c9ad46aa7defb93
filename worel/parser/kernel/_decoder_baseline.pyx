include "decoder.pxi"
