// torch's header of this name needs a torch for ROCm.
#include <torch_stand_in/streams.h>
