# Defines each optional component whose dependency is installed. It looks on the consumer's machine, so an
# installation of gpuml needs none of them.
function(gpuml_add_components)
  if(pmml IN_LIST ARGN AND NOT TARGET pugixml::pugixml)
    find_package(pugixml 1.11 CONFIG QUIET GLOBAL)
  endif()
  if(TARGET pugixml::pugixml AND NOT TARGET gpuml::pmml)
    add_library(gpuml::pmml INTERFACE IMPORTED GLOBAL)
    target_link_libraries(gpuml::pmml INTERFACE gpuml::gpuml pugixml::pugixml)
  endif()
endfunction()
