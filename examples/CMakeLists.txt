foreach(example IN ITEMS demo predict_file custom_kernel device_ref cuda_graph train own_solver classify_text
                         recommend_films custom_similarity)
  add_executable(${example} ${example}.cu)
  target_link_libraries(${example} PRIVATE gpuml::gpuml gpuml_warnings)
  set_target_properties(${example} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endforeach()
