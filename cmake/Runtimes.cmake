# Programs and modules that the opline command starts or preloads.
function(opline_helper target)
  set(directory "${PROJECT_BINARY_DIR}/libexec/opline")
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${directory}"
                                             LIBRARY_OUTPUT_DIRECTORY "${directory}")
  set_property(GLOBAL APPEND PROPERTY OPLINE_HELPERS ${target})
endfunction()

# A helper that shares a process with a runtime, and records through libopline.
function(opline_hosted_helper target)
  opline_helper(${target})
  opline_own_cxx_runtime(${target})
  opline_compile_by_folder(${target})
  # CMake would end the build tree's path with an empty entry, which means the current directory.
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/../../lib"
                                             BUILD_WITH_INSTALL_RPATH ON)
endfunction()

# Makes the text of DIR/NAME.py the constant `symbol` of the header DIR/NAME_source.h.
function(opline_embed_python script symbol)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(READ ${script} text)
  string(REGEX REPLACE "\\.py$" "_source.h" header ${script})
  file(CONFIGURE OUTPUT ${header} @ONLY
       CONTENT "inline constexpr const char* @symbol@ = R\"python(@text@)python\";\n")
endfunction()

# Registers the runtime in the current folder. All but its sources are optional.
#
#   opline_runtime(NAME
#     SOURCES ... USES ...    In the opline command. They define opline::NAME::kRuntimeInfo.
#     HOOK name               The module libopline-hook-name.so, which defines hook::Attach.
#     TRIGGERS symbols        It is loaded once a library defines one of these.
#     HOOK_SOURCES ... HOOK_USES ...
#     HOOK_EXPORTS symbols    Besides those that begin with opline_.
#     RUNNER_SOURCES ... RUNNER_USES ...)    The program opline-NAME.
function(opline_runtime name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HOOK"
    "SOURCES;USES;TRIGGERS;HOOK_SOURCES;HOOK_USES;HOOK_EXPORTS;RUNNER_SOURCES;RUNNER_USES")
  opline_library(runtime_${name} SOURCES ${arg_SOURCES} USES opline_kit_import opline_link ${arg_USES})
  set_property(GLOBAL APPEND PROPERTY OPLINE_RUNTIMES ${name})

  if(arg_RUNNER_SOURCES)
    add_executable(opline-${name} ${arg_RUNNER_SOURCES})
    target_link_libraries(opline-${name} PRIVATE ${arg_RUNNER_USES} opline_kit_runner)
    opline_hosted_helper(opline-${name})
  endif()

  if(NOT arg_HOOK)
    return()
  elseif(NOT arg_TRIGGERS AND NOT arg_HOOK_EXPORTS)
    message(FATAL_ERROR "The hook ${arg_HOOK} needs TRIGGERS or HOOK_EXPORTS, or it would never be loaded")
  endif()
  set(module opline-hook-${arg_HOOK})
  add_library(${module} MODULE ${arg_HOOK_SOURCES})
  target_link_libraries(${module} PRIVATE opline_kit_hook_entry ${arg_HOOK_USES} opline_kit_hook)
  set(exports "opline_*" ${arg_HOOK_EXPORTS})  # A list has the semicolons that the linker wants.
  file(CONFIGURE OUTPUT exports.map @ONLY CONTENT "{ global: @exports@; local: *; };\n")
  target_link_options(${module} PRIVATE LINKER:-z,nodelete LINKER:-z,now
                      "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map")
  opline_hosted_helper(${module})
  set_property(GLOBAL APPEND PROPERTY OPLINE_HOOKS ${arg_HOOK})
  set_property(GLOBAL PROPERTY OPLINE_TRIGGERS_${arg_HOOK} ${arg_TRIGGERS})
endfunction()

# Writes the preloaded library's table and the command's list. Both are sorted, so that nothing
# depends on the order of registration.
function(opline_generate_runtime_lists)
  get_property(hooks GLOBAL PROPERTY OPLINE_HOOKS)
  list(SORT hooks)
  foreach(hook IN LISTS hooks)
    list(FIND hooks ${hook} position)
    string(APPEND hook_names "\"${hook}\", ")
    get_property(symbols GLOBAL PROPERTY OPLINE_TRIGGERS_${hook})
    foreach(symbol IN LISTS symbols)
      string(APPEND triggers "    Trigger{${position}, \"${symbol}\"},\n")
    endforeach()
  endforeach()
  configure_file(kit/hook/triggers.h.in kit/hook/triggers.h @ONLY)

  get_property(runtimes GLOBAL PROPERTY OPLINE_RUNTIMES)
  list(SORT runtimes)
  foreach(name IN LISTS runtimes)
    string(APPEND declarations "namespace ${name} { extern const RuntimeInfo kRuntimeInfo; }\n")
    string(APPEND addresses "      &${name}::kRuntimeInfo,\n")
  endforeach()
  configure_file(app/runtime_list.cc.in app/runtime_list.cc @ONLY)
endfunction()
