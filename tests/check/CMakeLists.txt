set(sources arguments_test.cpp cache_folder_test.cpp guarded_device_test.cpp known_failures_test.cpp plan_test.cpp reports_test.cpp
            shape_table_test.cpp)
if(MXV_HAS_EMULATOR)
  list(APPEND sources checking.cpp build_test.cpp devices_test.cpp faults_test.cpp large_buffers_test.cpp
                      function_test.cpp lookahead_test.cpp options_test.cpp real_kernels_test.cpp stale_state_test.cpp
                      untrusted_code_test.cpp)
endif()
mxv_test(check SOURCES ${sources} LIBRARIES mxv::parsing mxv::report mxv::leaderboard
         nlohmann_json::nlohmann_json DEPENDS mxverify)
