// HIP's error codes.
#pragma once

// clang-format off
#define __MXV_HIP_ERRORS(X) \
  X(hipSuccess, 0, "no error") \
  X(hipErrorInvalidValue, 1, "invalid argument") \
  X(hipErrorOutOfMemory, 2, "out of memory") \
  X(hipErrorNotInitialized, 3, "not initialized") \
  X(hipErrorDeinitialized, 4, "deinitialized") \
  X(hipErrorInvalidConfiguration, 9, "invalid configuration argument") \
  X(hipErrorInvalidPitchValue, 12, "invalid pitch value") \
  X(hipErrorInvalidSymbol, 13, "invalid symbol") \
  X(hipErrorInvalidDevicePointer, 17, "invalid device pointer") \
  X(hipErrorInvalidMemcpyDirection, 21, "invalid memcpy direction") \
  X(hipErrorInsufficientDriver, 35, "insufficient driver") \
  X(hipErrorMissingConfiguration, 52, "missing configuration") \
  X(hipErrorInvalidDeviceFunction, 98, "invalid device function") \
  X(hipErrorNoDevice, 100, "no device") \
  X(hipErrorInvalidDevice, 101, "invalid device") \
  X(hipErrorInvalidImage, 200, "invalid image") \
  X(hipErrorInvalidContext, 201, "invalid context") \
  X(hipErrorNoBinaryForGpu, 209, "no code for this GPU") \
  X(hipErrorUnsupportedLimit, 215, "unsupported limit") \
  X(hipErrorFileNotFound, 301, "file not found") \
  X(hipErrorSharedObjectInitFailed, 303, "shared object init failed") \
  X(hipErrorInvalidHandle, 400, "invalid handle") \
  X(hipErrorIllegalState, 401, "illegal state") \
  X(hipErrorNotFound, 500, "not found") \
  X(hipErrorNotReady, 600, "not ready") \
  X(hipErrorIllegalAddress, 700, "illegal address") \
  X(hipErrorLaunchOutOfResources, 701, "launch out of resources") \
  X(hipErrorLaunchTimeOut, 702, "launch time out") \
  X(hipErrorAssert, 710, "a device assertion failed") \
  X(hipErrorHostMemoryAlreadyRegistered, 712, "host memory already registered") \
  X(hipErrorHostMemoryNotRegistered, 713, "host memory not registered") \
  X(hipErrorLaunchFailure, 719, "launch failure") \
  X(hipErrorCooperativeLaunchTooLarge, 720, "cooperative launch too large") \
  X(hipErrorNotSupported, 801, "not supported") \
  X(hipErrorStreamCaptureUnsupported, 900, "stream capture unsupported") \
  X(hipErrorStreamCaptureInvalidated, 901, "stream capture invalidated") \
  X(hipErrorStreamCaptureUnmatched, 903, "stream capture unmatched") \
  X(hipErrorStreamCaptureUnjoined, 904, "stream capture unjoined") \
  X(hipErrorStreamCaptureImplicit, 906, "stream capture implicit") \
  X(hipErrorUnknown, 999, "unknown error")
// clang-format on

enum hipError_t {
#define __MXV_ENUMERATOR(name, value, text) name = value,
  __MXV_HIP_ERRORS(__MXV_ENUMERATOR)
#undef __MXV_ENUMERATOR
      hipErrorMemoryAllocation = hipErrorOutOfMemory,
  hipErrorInitializationError = hipErrorNotInitialized,
  hipErrorInvalidResourceHandle = hipErrorInvalidHandle,
};
