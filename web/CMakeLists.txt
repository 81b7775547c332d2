# Bundles the page's script and its style, each as a C++ string literal.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.ts *.css)
set(notice "/* Includes parts of D3, copyright 2010-2020 Mike Bostock, under the BSD 3-Clause licence; and, under the MIT licence, dagre and graphlib, copyright 2012-2014 Chris Pettitt, and Lodash, copyright OpenJS Foundation and other contributors. */")

function(bundle entry output kind banner)
  add_custom_command(
    OUTPUT ${output}
    COMMAND "${CMAKE_COMMAND}" -E env "NODE_PATH=${D3_MODULES}:${DAGRE_MODULES}"
            "${ESBUILD}" "${CMAKE_CURRENT_SOURCE_DIR}/${entry}" --bundle --minify --target=es2020
            --log-level=warning "--banner:${kind}=R\"opline(${banner}" "--footer:${kind}=)opline\""
            --outfile=${output}
    DEPENDS ${sources}
    VERBATIM)
endfunction()

bundle(main.ts main.js.inc js "${notice}")
bundle(style.css style.css.inc css "")
add_custom_target(opline_web DEPENDS main.js.inc style.css.inc)
