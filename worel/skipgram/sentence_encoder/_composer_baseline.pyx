include "composer.pxi"
