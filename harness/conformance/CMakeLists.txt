mxv_library(conformance COLD PUBLIC mxv::support
            PRIVATE mxv::worker mxv::hip_headers nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

# Built ahead, so that an installation carries the probes to a machine that has a card but no compiler.
if(MXV_HAS_HIP)
  mxv_hip_code_object(mxv_probes OUTPUT ${MXV_SHARE_DIR}/conformance/probes.co SOURCE probes.hip)
  add_dependencies(mxv_conformance mxv_probes)
endif()
if(TARGET mxv_hip)
  add_dependencies(mxv_conformance mxv_hip)
endif()
