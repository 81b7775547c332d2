opline_library(exporters
  SOURCES comparison_pages.cc explanation_page.cc inside_words.cc csv/csv.cc folded/folded.cc html/html.cc html/page_events.cc
          html/report_data.cc html/timeline_data.cc json/comparisons.cc json/json.cc
          markdown/markdown.cc model_explorer/overlay.cc opline/recording.cc preemption_words.cc
          registry.cc report_page.cc table/table.cc trace/chrome.cc trace/labels.cc
          trace/perfetto.cc trace/trace.cc words.cc
  USES opline_format opline_analysis opline_text ZLIB::ZLIB)
add_subdirectory("${PROJECT_SOURCE_DIR}/web" "${PROJECT_BINARY_DIR}/generated/web")
add_dependencies(opline_exporters opline_web)
target_include_directories(opline_exporters SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/generated")
target_compile_definitions(opline_exporters PRIVATE OPLINE_VERSION="${PROJECT_VERSION}")
