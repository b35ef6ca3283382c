// One translation unit, since the headers take longer to compile than most parts do.

#include "floats.hip"
#include "integers.hip"
#include "lanes.hip"
#include "math.hip"
#include "matrices.hip"
#include "memory.hip"
#include "small_floats.hip"
