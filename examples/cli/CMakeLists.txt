add_executable(gpuml_cli main.cpp cf_build.cu cf_query.cu forest_predict.cu forest_train.cu svm_grid.cu svm_predict.cu svm_scale.cpp svm_train.cu)
set_target_properties(gpuml_cli PROPERTIES OUTPUT_NAME gpuml)
target_link_libraries(gpuml_cli PRIVATE gpuml_instances)

if(GPUML_INSTALL)
  install(TARGETS gpuml_cli)
endif()
