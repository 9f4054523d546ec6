gpuml_find_or_fetch(Catch2 3.3 https://github.com/catchorg/Catch2/archive/refs/tags/v3.6.0.tar.gz
                    485932259a75c7c6b72d4b874242c489ea5155d17efa345eb8cc72159f49f356)

# A Python with scikit-learn, for the tests that compare with it.
string(REPLACE ":" ";" program_folders "$ENV{PATH}")
foreach(folder IN LISTS program_folders)
  if(NOT GPUML_PYTHON AND EXISTS ${folder}/python3)
    execute_process(COMMAND ${folder}/python3 -c "import sklearn" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(NOT failed)
      set(GPUML_PYTHON ${folder}/python3 CACHE FILEPATH "A Python with scikit-learn" FORCE)
    endif()
  endif()
endforeach()

# The library's hot loops are optimised whatever the flags, and the tests' own code is not worth the time.
set(CMAKE_CXX_FLAGS_RELEASE -O1)
set(CMAKE_CUDA_FLAGS_RELEASE -O1)

add_executable(gpuml_tests support/failing_new.cpp)
target_include_directories(gpuml_tests PRIVATE .)
target_link_libraries(gpuml_tests PRIVATE gpuml_programs Catch2::Catch2WithMain ${CMAKE_DL_LIBS})
target_compile_definitions(gpuml_tests PRIVATE GPUML_PYTHON="$<IF:$<BOOL:${GPUML_PYTHON}>,${GPUML_PYTHON},python3>")

set(folders core chunked io svm forest cf codegen parallel promises formats cli)
if(TARGET gpuml_httplib)
  list(APPEND folders serve)
endif()
if(TARGET gpuml::mpi)
  target_link_libraries(gpuml_tests PRIVATE gpuml::mpi)
  target_compile_definitions(gpuml_tests PRIVATE GPUML_HAS_MPI)
endif()
if(TARGET gpuml::pmml)
  list(APPEND folders pmml)
endif()

# One run a folder. Catch2 exits with 4 when it skipped everything.
foreach(folder IN LISTS folders)
  foreach(extension IN ITEMS cpp cu)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.${extension})
    if(sources)
      gpuml_add_joined(gpuml_tests ${folder}_tests.${extension} ${sources})
    endif()
  endforeach()
  add_test(NAME ${folder} COMMAND gpuml_tests "[${folder}]" WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${folder} PROPERTIES SKIP_REGULAR_EXPRESSION "assertions: - none -" TIMEOUT 1200)
endforeach()
# The longest start first, so that the cores finish together.
set_tests_properties(codegen svm forest cli PROPERTIES COST 100)
# These read the card's free memory, which other tests would disturb.
add_test(NAME alone COMMAND gpuml_tests "[alone]" WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(alone PROPERTIES RUN_SERIAL ON)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CTestCustom.cmake CONTENT [[
set(CTEST_CUSTOM_PRE_TEST "\"@CMAKE_COMMAND@\" -E rm -f skipped.txt")
set(CTEST_CUSTOM_POST_TEST "\"@CMAKE_COMMAND@\" -P \"@CMAKE_CURRENT_SOURCE_DIR@/skipped.cmake\"")
]] @ONLY)

string(REPLACE ";" "$<SEMICOLON>" architectures "${CMAKE_CUDA_ARCHITECTURES}")
add_test(NAME python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/run.sh ${PROJECT_BINARY_DIR}/exchange
                             $<TARGET_FILE:gpuml_compiled> ${architectures})
set_tests_properties(python PROPERTIES SKIP_RETURN_CODE 77 COST 100 TIMEOUT 1200)

add_subdirectory(docs)
add_subdirectory(released)
add_subdirectory(package)
