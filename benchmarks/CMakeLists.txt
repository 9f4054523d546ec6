set(BENCHMARK_ENABLE_TESTING OFF)
set(BENCHMARK_ENABLE_INSTALL OFF)
gpuml_find_or_fetch(benchmark 1.8 https://github.com/google/benchmark/archive/refs/tags/v1.8.5.tar.gz
                    d26789a2b46d8808a48a4556ee58ccc7c497fcd4c0af9b90197674a81e04798a)

file(GLOB sources CONFIGURE_DEPENDS */*_bench.cpp)
add_executable(gpuml_bench main.cpp ${sources})
file(GLOB sources CONFIGURE_DEPENDS */*_bench.cu)
gpuml_add_joined(gpuml_bench workloads.cu ${sources})
target_include_directories(gpuml_bench PRIVATE . ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(gpuml_bench PRIVATE gpuml_programs benchmark::benchmark ${CMAKE_DL_LIBS})

if(TARGET gpuml_httplib)
  add_dependencies(gpuml_bench gpuml_cli)
endif()

# LIBSVM is the CPU executor's peer, where it is installed.
find_path(LIBSVM_INCLUDE_DIR libsvm/svm.h)
find_library(LIBSVM_LIBRARY svm)
if(LIBSVM_INCLUDE_DIR AND LIBSVM_LIBRARY)
  target_sources(gpuml_bench PRIVATE svm/libsvm_peer.cpp)
  target_include_directories(gpuml_bench SYSTEM PRIVATE ${LIBSVM_INCLUDE_DIR})
  target_link_libraries(gpuml_bench PRIVATE ${LIBSVM_LIBRARY})
endif()

# LIBLINEAR is its peer for the linear kernel.
find_path(LIBLINEAR_INCLUDE_DIR linear.h)
find_library(LIBLINEAR_LIBRARY linear)
if(LIBLINEAR_INCLUDE_DIR AND LIBLINEAR_LIBRARY)
  target_sources(gpuml_bench PRIVATE svm/liblinear_peer.cpp)
  target_include_directories(gpuml_bench SYSTEM PRIVATE ${LIBLINEAR_INCLUDE_DIR})
  target_link_libraries(gpuml_bench PRIVATE ${LIBLINEAR_LIBRARY})
endif()
