add_executable(opline_cli calibrate.cc console.cc diff.cc doctor.cc explain.cc export.cc full_screen.cc
                          listen.cc main.cc manual.cc progress_bar.cc record.cc report.cc run.cc
                          snapshot.cc top.cc top_view.cc tune.cc view.cc)
target_link_libraries(opline_cli PRIVATE opline_app opline_exporters opline_live)
opline_compile_by_folder(opline_cli)
# CLI11 is slow to optimize, and parses one command line.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
set_target_properties(opline_cli PROPERTIES OUTPUT_NAME opline)

get_property(helpers GLOBAL PROPERTY OPLINE_HELPERS)
add_custom_target(opline_helpers DEPENDS ${helpers})
add_dependencies(opline_cli opline_helpers)
