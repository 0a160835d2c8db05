add_executable(gibbs_bench_engine engine_calls.cc)
target_link_libraries(gibbs_bench_engine gibbs_problems gibbs_cli)

add_executable(gibbs_bench_load load.cc)
target_link_libraries(gibbs_bench_load gibbs_problems gibbs_client)
# libmaxflow is GPL: only this peer links it.
pkg_check_modules(maxflow IMPORTED_TARGET maxflow)
if(maxflow_FOUND)
  add_executable(gibbs_bench_peer maxflow_peer.cc)
  target_link_libraries(gibbs_bench_peer gibbs_io gibbs_cli PkgConfig::maxflow)
endif()
