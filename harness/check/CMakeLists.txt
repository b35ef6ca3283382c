# The side that runs beside the code under test. It links no model, so it cannot know a right answer.
file(GLOB worker_sources CONFIGURE_DEPENDS protocol/*.cpp worker/*.cpp)
add_library(mxv_check_worker STATIC finding.cpp ${worker_sources})
add_library(mxv::check_worker ALIAS mxv_check_worker)
target_link_libraries(mxv_check_worker PUBLIC mxv::support PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
