// HIP's error codes.
#pragma once

// clang-format off
#define __MXV_HIP_ERRORS(X) \
  X(hipSuccess, 0) \
  X(hipErrorInvalidValue, 1) \
  X(hipErrorOutOfMemory, 2) \
  X(hipErrorNotInitialized, 3) \
  X(hipErrorDeinitialized, 4) \
  X(hipErrorInvalidConfiguration, 9) \
  X(hipErrorInvalidPitchValue, 12) \
  X(hipErrorInvalidSymbol, 13) \
  X(hipErrorInvalidDevicePointer, 17) \
  X(hipErrorInvalidMemcpyDirection, 21) \
  X(hipErrorInsufficientDriver, 35) \
  X(hipErrorMissingConfiguration, 52) \
  X(hipErrorInvalidDeviceFunction, 98) \
  X(hipErrorNoDevice, 100) \
  X(hipErrorInvalidDevice, 101) \
  X(hipErrorInvalidImage, 200) \
  X(hipErrorInvalidContext, 201) \
  X(hipErrorNoBinaryForGpu, 209) \
  X(hipErrorUnsupportedLimit, 215) \
  X(hipErrorFileNotFound, 301) \
  X(hipErrorSharedObjectInitFailed, 303) \
  X(hipErrorInvalidHandle, 400) \
  X(hipErrorIllegalState, 401) \
  X(hipErrorNotFound, 500) \
  X(hipErrorNotReady, 600) \
  X(hipErrorIllegalAddress, 700) \
  X(hipErrorLaunchOutOfResources, 701) \
  X(hipErrorLaunchTimeOut, 702) \
  X(hipErrorAssert, 710) \
  X(hipErrorHostMemoryAlreadyRegistered, 712) \
  X(hipErrorHostMemoryNotRegistered, 713) \
  X(hipErrorLaunchFailure, 719) \
  X(hipErrorCooperativeLaunchTooLarge, 720) \
  X(hipErrorNotSupported, 801) \
  X(hipErrorStreamCaptureUnsupported, 900) \
  X(hipErrorStreamCaptureInvalidated, 901) \
  X(hipErrorStreamCaptureUnmatched, 903) \
  X(hipErrorStreamCaptureUnjoined, 904) \
  X(hipErrorStreamCaptureImplicit, 906) \
  X(hipErrorUnknown, 999)
// clang-format on

enum hipError_t {
#define __MXV_ENUMERATOR(name, value) name = value,
  __MXV_HIP_ERRORS(__MXV_ENUMERATOR)
#undef __MXV_ENUMERATOR
      hipErrorMemoryAllocation = hipErrorOutOfMemory,
  hipErrorInitializationError = hipErrorNotInitialized,
  hipErrorInvalidResourceHandle = hipErrorInvalidHandle,
};
