include "worker.pxi"
