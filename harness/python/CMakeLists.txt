# Python cannot load libraries that were built with sanitizers.
if(MXV_HAS_EMULATOR AND NOT MXV_SANITIZE)
  include(Runner.cmake)
endif()
