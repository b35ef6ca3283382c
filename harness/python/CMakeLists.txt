if(MXV_HAS_EMULATOR)
  include(Runner.cmake)
endif()
