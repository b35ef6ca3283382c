find_package(OpenSSL REQUIRED COMPONENTS Crypto)
mxv_library(operation_records PUBLIC mxv::fixtures mxv::diagnose mxv::io PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto)

# Nothing refers to an operation's file, which registers itself, so the linker must be told to keep it.
add_library(mxv_operations INTERFACE)
add_library(mxv::operations ALIAS mxv_operations)
target_link_libraries(mxv_operations INTERFACE "$<LINK_LIBRARY:WHOLE_ARCHIVE,mxv_operation_records>")
