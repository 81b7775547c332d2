# Included in llama.cpp's own build. It makes three units of libllama's 220 files, so that their
# headers are parsed three times only.
function(group_sources)
  get_target_property(all llama SOURCES)
  list(FILTER all INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS all)
    # These define names that others define too.
    if(source MATCHES "(kv-cache-dsv4|glm5-next|modern-bert)\\.cpp$")
      set(group clashing)
    elseif(source MATCHES "models/")
      set(group models)
    else()
      set(group core)
    endif()
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${CMAKE_SOURCE_DIR}/src)
    set_source_files_properties(${source} TARGET_DIRECTORY llama
      PROPERTIES SKIP_UNITY_BUILD_INCLUSION OFF UNITY_GROUP ${group})
  endforeach()
  set_target_properties(llama PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()
cmake_language(DEFER CALL group_sources)
