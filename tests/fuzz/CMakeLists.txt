# The fuzzers are guided by the code that reads requests; in the kernels, tracing would only slow them.
foreach(library gibbs_io gibbs_jobs gibbs_server)
  target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth)
endforeach()

add_custom_target(gibbs_fuzzers)
foreach(name codecs parsers stream)
  add_executable(fuzz_${name} ${name}.cc)
  target_link_libraries(fuzz_${name} gibbs_server)
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer-no-link)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(gibbs_fuzzers fuzz_${name})
  # Every input that once broke something, and then a short seeded run.
  file(GLOB found CONFIGURE_DEPENDS found/${name}-*)
  if(found)
    add_test(NAME fuzz.${name}.found COMMAND fuzz_${name} ${found})
  endif()
  add_test(NAME fuzz.${name} COMMAND fuzz_${name} -seed=1 -runs=2000)
endforeach()
