# Every module gets its own copy of the kit, and all share this.
add_library(opline-hook-state SHARED hook/shared_state.cc)
target_include_directories(opline-hook-state PRIVATE "${PROJECT_SOURCE_DIR}/include"
                                                     "${PROJECT_SOURCE_DIR}/src")
opline_own_cxx_runtime(opline-hook-state)
opline_helper(opline-hook-state)

opline_embed_python(hook/import_hook.py kImportHookSource)
opline_library(kit_hook
  SOURCES hook/classes.cc hook/input_shapes.cc hook/size_pattern.cc hook/step_shapes.cc
          hook/library.cc hook/load_timer.cc hook/memory_ledger.cc hook/pools/code_names.cc
          hook/pools/job.cc hook/python_script.cc hook/redirect.cc hook/safe_reader.cc
          hook/symbols.cc hook/virtual_table.cc hook/wrap.cc hook/xnnpack_clock.cc
  USES opline opline-hook-state opline_base ${CMAKE_DL_LIBS})
target_include_directories(opline_kit_hook PUBLIC "${PROJECT_BINARY_DIR}/src")
add_library(opline_kit_hook_entry OBJECT hook/module.cc)
target_link_libraries(opline_kit_hook_entry PRIVATE opline_kit_hook)

# It goes into every program, so it needs nothing but the C library: not a sanitizer's either.
add_library(opline-preload MODULE hook/preload.cc hook/library.cc)
target_include_directories(opline-preload PRIVATE "${PROJECT_SOURCE_DIR}/src"
                                                  "${PROJECT_BINARY_DIR}/src")
target_compile_options(opline-preload PRIVATE -fno-exceptions -fno-sanitize=all -U_GLIBCXX_ASSERTIONS)
target_link_options(opline-preload PRIVATE -fno-sanitize=all LINKER:-z,defs)
target_link_libraries(opline-preload PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(opline-preload PROPERTIES LINKER_LANGUAGE C)
opline_helper(opline-preload)

opline_library(kit_layers
  SOURCES layers/model_layers.cc
  USES opline opline_profile_writer opline_tflite_reader)

opline_library(kit_runner
  SOURCES runner/generation.cc runner/serve.cc
  USES opline opline_base ${CMAKE_DL_LIBS})

opline_library(kit_import
  SOURCES import/averages.cc import/chrome/importer.cc import/decimal.cc import/json.cc
          import/log_text.cc import/stated_total.cc import/table_text.cc
          import/trace_events/clock.cc import/trace_events/reader.cc import/trace_events/spans.cc
          import/unpack.cc
  USES opline_profile opline_text simdjson::simdjson ZLIB::ZLIB ${RE2_LIBRARY})
