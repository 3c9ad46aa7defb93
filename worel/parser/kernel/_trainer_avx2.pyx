include "trainer.pxi"
