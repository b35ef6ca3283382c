mxv_test(operations LIBRARIES mxv::check DEPENDS mxverify)
