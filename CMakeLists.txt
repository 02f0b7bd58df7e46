cmake_minimum_required(VERSION 3.22)
project(vguard VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Keeps a coding agent from changing the verifier that scores it")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

option(BUILD_TESTING "Build the tests" ON)
set(VGUARD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 VGUARD_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})
add_compile_options(
  -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef
  -Wpointer-arith -Wimplicit-fallthrough -fstack-protector-strong -fstack-clash-protection -fPIE)
add_link_options(-pie LINKER:-z,relro,-z,now,-z,noexecstack,--as-needed)
# A new compiler's or library's warning should stop those who work on vguard, but not its users.
if(BUILD_TESTING)
  add_compile_options(-Werror)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options(-fcf-protection)
endif()
if(VGUARD_SANITIZE)
  add_compile_options(-fsanitize=${VGUARD_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=${VGUARD_SANITIZE})
  # The tests start the binary thousands of times. Clang links its runtimes so unasked.
  add_link_options("$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
elseif(NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()

# Makes the library vguard_NAME of every C file below the current folder.
function(vguard_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_library(vguard_${name} STATIC ${sources})
  target_link_libraries(vguard_${name} PUBLIC ${ARGN})
endfunction()

# Each folder uses only those before it.
add_subdirectory(base)
add_subdirectory(manifests)
add_subdirectory(fusefs)
add_subdirectory(guard)
add_subdirectory(tools)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
