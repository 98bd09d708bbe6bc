cmake_minimum_required(VERSION 3.19...3.30)
project(hitmiss LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
          "import importlib.util as u; print(u.find_spec('simdjson').submodule_search_locations[0])"
  OUTPUT_VARIABLE SIMDJSON_DIR
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

# Without these two words nanobind optimises for size and drops the stack protector.
nanobind_add_module(_native NOMINSIZE PROTECT_STACK
                    native/bindings.cpp native/coco_records.cpp "${SIMDJSON_DIR}/simdjson.cpp")
target_include_directories(_native SYSTEM PRIVATE "${SIMDJSON_DIR}")

# A fused multiply-add would move an IoU that lies exactly on a threshold.
if(MSVC)
  target_compile_options(_native PRIVATE /fp:precise /utf-8 /bigobj)
else()
  target_compile_options(_native PRIVATE -ffp-contract=off -fno-trapping-math -Wall -Wextra)
endif()

install(TARGETS _native LIBRARY DESTINATION hitmiss)
