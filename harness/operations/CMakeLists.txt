find_package(OpenSSL REQUIRED COMPONENTS Crypto)
mxv_library(operation_records PUBLIC mxv::fixtures mxv::diagnose mxv::io mxv::findings PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto)
# One record is often a copy of another, names and all, so none is compiled in a batch.
file(GLOB records CONFIGURE_DEPENDS records/*.cpp)
set_source_files_properties(${records} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Nothing refers to an operation's file, which registers itself, so the linker must be told to keep it.
add_library(mxv_operations INTERFACE)
add_library(mxv::operations ALIAS mxv_operations)
target_link_libraries(mxv_operations INTERFACE "$<LINK_LIBRARY:WHOLE_ARCHIVE,mxv_operation_records>")
