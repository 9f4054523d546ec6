# Makes a target's CUDA consumers compile as C++20. CMake knows that level for CUDA only from 3.25.2.
function(gpuml_require_cuda_20 target)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_COMPILE_OPTIONS
                 "$<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>>")
  else()
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_COMPILE_FEATURES "$<BUILD_INTERFACE:cuda_std_20>")
  endif()
endfunction()
