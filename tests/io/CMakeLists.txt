mxv_test(io LIBRARIES mxv::io DEPENDS mxverify)
