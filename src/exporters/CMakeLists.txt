opline_library(exporters
  SOURCES comparison_pages.cc csv/csv.cc explanation_page.cc folded/folded.cc html/html.cc
          html/model_tree.cc
          html/page_events.cc html/report_data.cc html/timeline_data.cc inside_words.cc
          json/comparisons.cc json/json.cc json/row_fields.cc live_page.cc markdown/markdown.cc
          model_explorer/overlay.cc opline/recording.cc pprof/pprof.cc preemption_words.cc
          registry.cc report_page.cc slow_run_words.cc table/table.cc trace/chrome.cc
          trace/labels.cc trace/perfetto.cc trace/trace.cc words.cc
  USES opline_format opline_analysis opline_text ZLIB::ZLIB)
add_subdirectory("${PROJECT_SOURCE_DIR}/web" "${PROJECT_BINARY_DIR}/generated/web")
add_dependencies(opline_exporters opline_web)
target_include_directories(opline_exporters SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/generated")
target_compile_definitions(opline_exporters PRIVATE OPLINE_VERSION="${PROJECT_VERSION}")
