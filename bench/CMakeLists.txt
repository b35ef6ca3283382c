find_package(benchmark REQUIRED)
find_library(MXV_OPENBLAS openblas REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(mxverify_bench ${sources})
target_compile_definitions(mxverify_bench PRIVATE MXV_OPENBLAS="${MXV_OPENBLAS}")
target_link_libraries(mxverify_bench PRIVATE benchmark::benchmark mxv::leaderboard mxv_testing nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
