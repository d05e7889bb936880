cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES native) # machine code only, for the device that CMake finds
project(squares LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)

add_library(squares SHARED sum.cu square.cu)
set_target_properties(squares PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RUNTIME_LIBRARY Static)
add_executable(app main.cpp)
target_link_libraries(app squares CUDA::cudart_static)

enable_testing()
add_test(NAME sum COMMAND app)
