#pragma once

#ifdef MXV_PLAIN_BINDINGS
#include <torch_stand_in/plain_bindings.h>
#else
#include <torch_stand_in/pybind11_bindings.h>
#endif
