add_library(mxv_slow_moe STATIC slow_moe.cpp)
target_link_libraries(mxv_slow_moe PUBLIC mxv::reference)
mxv_test(moe_model LABEL moe SOURCES model_test.cpp LIBRARIES mxv_slow_moe mxv::fixtures)
mxv_test(moe_diagnosis LABEL moe SOURCES diagnosis_test.cpp LIBRARIES mxv_slow_moe mxv::fixtures mxv::diagnose DEPENDS mxverify)
