// A file that is included a second time adds nothing.
#include "test/factor.cl"
