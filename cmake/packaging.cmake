# cmake --install, and three Debian packages: the programs, the libraries and the Python client.
include(CMakePackageConfigHelpers)

install(TARGETS gibbs gibbsd COMPONENT programs)
install(DIRECTORY proto/gibbs DESTINATION ${CMAKE_INSTALL_DATADIR}/gibbs/proto COMPONENT programs)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/gibbs COMPONENT programs)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/gibbs COMPONENT programs)

foreach(name engine core mrf io variational labeling restoration motion stereo tomography problems
              client rpc proto)
  set_target_properties(gibbs_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS gibbs_${name} EXPORT GibbsTargets COMPONENT libraries
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gibbs)
endforeach()

# The public headers, and those that they include.
file(GLOB pending RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS engine/problems/*.h)
list(APPEND pending engine/mrf/solve.h engine/io/encoder.h engine/io/masks.h engine/io/colouring.h
     engine/io/formats/jpeg_content.h client/client.h)
set(headers)
while(pending)
  list(POP_FRONT pending header)
  if(NOT header IN_LIST headers)
    list(APPEND headers ${header})
    file(STRINGS ${header} includes REGEX "^#include \"(engine|client)/")
    list(TRANSFORM includes REPLACE "^#include \"(.*)\".*" "\\1")
    list(APPEND pending ${includes})
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gibbs/${folder} COMPONENT libraries)
  endif()
endwhile()
install(DIRECTORY ${PROJECT_BINARY_DIR}/proto/generated/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gibbs
        COMPONENT libraries FILES_MATCHING PATTERN *.h)

set(config ${CMAKE_INSTALL_LIBDIR}/cmake/Gibbs)
write_basic_package_version_file(GibbsConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT GibbsTargets NAMESPACE gibbs:: DESTINATION ${config} COMPONENT libraries)
install(FILES cmake/GibbsConfig.cmake cmake/engine-dependencies.cmake cmake/rpc-dependencies.cmake
              ${PROJECT_BINARY_DIR}/GibbsConfigVersion.cmake DESTINATION ${config} COMPONENT libraries)

install(DIRECTORY client/python/gibbs DESTINATION lib/python3/dist-packages COMPONENT python
        PATTERN __pycache__ EXCLUDE)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Gibbs project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Image problems by Bayesian energy minimisation")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME gibbs)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION "The command line and the gRPC server.")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_LIBRARIES_PACKAGE_NAME libgibbs-dev)
set(CPACK_DEBIAN_LIBRARIES_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARIES_DESCRIPTION "The C++ engine and client, as static libraries.")
file(STRINGS deploy/packages.txt lines REGEX "^(engine|link) ")
string(REGEX REPLACE "(engine|link) +" "" packages "${lines}")
string(REGEX REPLACE "[ ;]+" ", " CPACK_DEBIAN_LIBRARIES_PACKAGE_DEPENDS "${packages}")

set(CPACK_DEBIAN_PYTHON_PACKAGE_NAME python3-gibbs)
set(CPACK_DEBIAN_PYTHON_PACKAGE_SECTION python)
set(CPACK_DEBIAN_PYTHON_PACKAGE_ARCHITECTURE all)
set(CPACK_DEBIAN_PYTHON_DESCRIPTION "The Python client.")
set(CPACK_DEBIAN_PYTHON_PACKAGE_DEPENDS "python3 (>= 3.10), python3-numpy, python3-grpcio, python3-protobuf")
set(CPACK_DEBIAN_PYTHON_PACKAGE_RECOMMENDS gibbs)
include(CPack)
