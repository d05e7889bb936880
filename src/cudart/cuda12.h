/* CUDA 13 gave the plain names to what CUDA 12 calls _v2 or _v3. For libcudart.so.12 the shared source takes those
 * suffixes back, and cuda12.c defines the older forms over them. */
#pragma once

#if RUNTIME_MAJOR == 12
#define RUNTIME_VERSION 12090
#define cudaGetDeviceProperties cudaGetDeviceProperties_v2
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#define cudaGraphAddNode cudaGraphAddNode_v2
#define cudaGraphGetEdges cudaGraphGetEdges_v2
#define cudaGraphNodeGetDependencies cudaGraphNodeGetDependencies_v2
#define cudaGraphNodeGetDependentNodes cudaGraphNodeGetDependentNodes_v2
#define cudaGraphRemoveDependencies cudaGraphRemoveDependencies_v2
#define cudaMemAdvise cudaMemAdvise_v2
#define cudaMemPrefetchAsync cudaMemPrefetchAsync_v2
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2
#define cudaMemcpyBatchAsync memcpy_batch_13 /* which CUDA 12 lacks; the export map hides it */
#else
#define RUNTIME_VERSION CUDART_VERSION
#endif
