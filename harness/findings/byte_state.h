#pragma once

#include <stdint.h>

/// What the sanitizers know of a byte of device memory.
enum MxvByteState : uint8_t {
  MXV_BYTE_UNWRITTEN = 1,    ///< Nothing has written it since it was allocated or marked undefined.
  MXV_BYTE_UNDEFINED = 2,    ///< Written, with a value that depends on undefined data.
  MXV_BYTE_STRAY = 4,        ///< Its value depends on a load outside every allocation.
  MXV_BYTE_UNSPECIFIED = 8,  ///< Its value depends on hardware behaviour that no source settles.
};
