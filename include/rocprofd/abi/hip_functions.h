// The HIP runtime functions that the agent records: X(id, name, result type, parameters).
// Ids are ours and last for ever.
#pragma once

// clang-format off
#define ROCPROFD_HIP_FUNCTIONS(X) \
  X(512, hipLaunchKernel, "hipError_t", \
    "const void* function_address, dim3 numBlocks, dim3 dimBlocks, void** args, " \
    "size_t sharedMemBytes, hipStream_t stream") \
  X(513, hipExtLaunchKernel, "hipError_t", \
    "const void* function_address, dim3 numBlocks, dim3 dimBlocks, void** args, " \
    "size_t sharedMemBytes, hipStream_t stream, hipEvent_t startEvent, hipEvent_t stopEvent, " \
    "int flags") \
  X(514, hipModuleLaunchKernel, "hipError_t", \
    "hipFunction_t f, unsigned int gridDimX, unsigned int gridDimY, unsigned int gridDimZ, " \
    "unsigned int blockDimX, unsigned int blockDimY, unsigned int blockDimZ, " \
    "unsigned int sharedMemBytes, hipStream_t stream, void** kernelParams, void** extra") \
  X(515, hipExtModuleLaunchKernel, "hipError_t", \
    "hipFunction_t f, uint32_t globalWorkSizeX, uint32_t globalWorkSizeY, " \
    "uint32_t globalWorkSizeZ, uint32_t localWorkSizeX, uint32_t localWorkSizeY, " \
    "uint32_t localWorkSizeZ, size_t sharedMemBytes, hipStream_t hStream, " \
    "void** kernelParams, void** extra, hipEvent_t startEvent, hipEvent_t stopEvent, " \
    "uint32_t flags") \
  X(516, hipLaunchCooperativeKernel, "hipError_t", \
    "const void* f, dim3 gridDim, dim3 blockDimX, void** kernelParams, " \
    "unsigned int sharedMemBytes, hipStream_t stream") \
  X(517, hipLaunchHostFunc, "hipError_t", "hipStream_t stream, hipHostFn_t fn, void* userData") \
  X(518, hipMemcpy, "hipError_t", \
    "void* dst, const void* src, size_t sizeBytes, hipMemcpyKind kind") \
  X(519, hipMemcpyAsync, "hipError_t", \
    "void* dst, const void* src, size_t sizeBytes, hipMemcpyKind kind, hipStream_t stream") \
  X(520, hipMemcpyWithStream, "hipError_t", \
    "void* dst, const void* src, size_t sizeBytes, hipMemcpyKind kind, hipStream_t stream") \
  X(521, hipMemcpyHtoD, "hipError_t", "hipDeviceptr_t dst, void* src, size_t sizeBytes") \
  X(522, hipMemcpyDtoH, "hipError_t", "void* dst, hipDeviceptr_t src, size_t sizeBytes") \
  X(523, hipMemcpyDtoD, "hipError_t", "hipDeviceptr_t dst, hipDeviceptr_t src, size_t sizeBytes") \
  X(524, hipMemcpyHtoDAsync, "hipError_t", \
    "hipDeviceptr_t dst, void* src, size_t sizeBytes, hipStream_t stream") \
  X(525, hipMemcpyDtoHAsync, "hipError_t", \
    "void* dst, hipDeviceptr_t src, size_t sizeBytes, hipStream_t stream") \
  X(526, hipMemcpyDtoDAsync, "hipError_t", \
    "hipDeviceptr_t dst, hipDeviceptr_t src, size_t sizeBytes, hipStream_t stream") \
  X(527, hipMemcpy2D, "hipError_t", \
    "void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height, " \
    "hipMemcpyKind kind") \
  X(528, hipMemcpy2DAsync, "hipError_t", \
    "void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height, " \
    "hipMemcpyKind kind, hipStream_t stream") \
  X(529, hipMemcpy3D, "hipError_t", "const struct hipMemcpy3DParms* p") \
  X(530, hipMemcpy3DAsync, "hipError_t", "const struct hipMemcpy3DParms* p, hipStream_t stream") \
  X(531, hipMemcpyPeer, "hipError_t", \
    "void* dst, int dstDeviceId, const void* src, int srcDeviceId, size_t sizeBytes") \
  X(532, hipMemcpyPeerAsync, "hipError_t", \
    "void* dst, int dstDeviceId, const void* src, int srcDevice, size_t sizeBytes, " \
    "hipStream_t stream") \
  X(533, hipMemcpyToSymbol, "hipError_t", \
    "const void* symbol, const void* src, size_t sizeBytes, size_t offset, hipMemcpyKind kind") \
  X(534, hipMemcpyToSymbolAsync, "hipError_t", \
    "const void* symbol, const void* src, size_t sizeBytes, size_t offset, " \
    "hipMemcpyKind kind, hipStream_t stream") \
  X(535, hipMemcpyFromSymbol, "hipError_t", \
    "void* dst, const void* symbol, size_t sizeBytes, size_t offset, hipMemcpyKind kind") \
  X(536, hipMemcpyFromSymbolAsync, "hipError_t", \
    "void* dst, const void* symbol, size_t sizeBytes, size_t offset, hipMemcpyKind kind, " \
    "hipStream_t stream") \
  X(537, hipMemset, "hipError_t", "void* dst, int value, size_t sizeBytes") \
  X(538, hipMemsetAsync, "hipError_t", \
    "void* dst, int value, size_t sizeBytes, hipStream_t stream") \
  X(539, hipMemsetD8, "hipError_t", "hipDeviceptr_t dest, unsigned char value, size_t count") \
  X(540, hipMemsetD8Async, "hipError_t", \
    "hipDeviceptr_t dest, unsigned char value, size_t count, hipStream_t stream") \
  X(541, hipMemsetD32, "hipError_t", "hipDeviceptr_t dest, int value, size_t count") \
  X(542, hipMemsetD32Async, "hipError_t", \
    "hipDeviceptr_t dst, int value, size_t count, hipStream_t stream") \
  X(543, hipMemset2D, "hipError_t", \
    "void* dst, size_t pitch, int value, size_t width, size_t height") \
  X(544, hipMemset2DAsync, "hipError_t", \
    "void* dst, size_t pitch, int value, size_t width, size_t height, hipStream_t stream") \
  X(545, hipMemPrefetchAsync, "hipError_t", \
    "const void* dev_ptr, size_t count, int device, hipStream_t stream") \
  X(546, hipMalloc, "hipError_t", "void** ptr, size_t size") \
  X(547, hipMallocPitch, "hipError_t", "void** ptr, size_t* pitch, size_t width, size_t height") \
  X(548, hipMallocManaged, "hipError_t", "void** dev_ptr, size_t size, unsigned int flags") \
  X(549, hipMallocAsync, "hipError_t", "void** dev_ptr, size_t size, hipStream_t stream") \
  X(550, hipMallocFromPoolAsync, "hipError_t", \
    "void** dev_ptr, size_t size, hipMemPool_t mem_pool, hipStream_t stream") \
  X(551, hipExtMallocWithFlags, "hipError_t", "void** ptr, size_t sizeBytes, unsigned int flags") \
  X(552, hipHostMalloc, "hipError_t", "void** ptr, size_t size, unsigned int flags") \
  X(553, hipHostRegister, "hipError_t", "void* hostPtr, size_t sizeBytes, unsigned int flags") \
  X(554, hipHostUnregister, "hipError_t", "void* hostPtr") \
  X(555, hipFree, "hipError_t", "void* ptr") \
  X(556, hipFreeAsync, "hipError_t", "void* dev_ptr, hipStream_t stream") \
  X(557, hipHostFree, "hipError_t", "void* ptr") \
  X(558, hipStreamCreate, "hipError_t", "hipStream_t* stream") \
  X(559, hipStreamCreateWithFlags, "hipError_t", "hipStream_t* stream, unsigned int flags") \
  X(560, hipStreamCreateWithPriority, "hipError_t", \
    "hipStream_t* stream, unsigned int flags, int priority") \
  X(561, hipStreamDestroy, "hipError_t", "hipStream_t stream") \
  X(562, hipStreamQuery, "hipError_t", "hipStream_t stream") \
  X(563, hipStreamSynchronize, "hipError_t", "hipStream_t stream") \
  X(564, hipStreamWaitEvent, "hipError_t", \
    "hipStream_t stream, hipEvent_t event, unsigned int flags") \
  X(565, hipStreamAddCallback, "hipError_t", \
    "hipStream_t stream, hipStreamCallback_t callback, void* userData, unsigned int flags") \
  X(566, hipStreamBeginCapture, "hipError_t", "hipStream_t stream, hipStreamCaptureMode mode") \
  X(567, hipStreamEndCapture, "hipError_t", "hipStream_t stream, hipGraph_t* pGraph") \
  X(568, hipEventCreate, "hipError_t", "hipEvent_t* event") \
  X(569, hipEventCreateWithFlags, "hipError_t", "hipEvent_t* event, unsigned flags") \
  X(570, hipEventDestroy, "hipError_t", "hipEvent_t event") \
  X(571, hipEventRecord, "hipError_t", "hipEvent_t event, hipStream_t stream") \
  X(572, hipEventQuery, "hipError_t", "hipEvent_t event") \
  X(573, hipEventSynchronize, "hipError_t", "hipEvent_t event") \
  X(574, hipEventElapsedTime, "hipError_t", "float* ms, hipEvent_t start, hipEvent_t stop") \
  X(575, hipGraphCreate, "hipError_t", "hipGraph_t* pGraph, unsigned int flags") \
  X(576, hipGraphDestroy, "hipError_t", "hipGraph_t graph") \
  X(577, hipGraphAddKernelNode, "hipError_t", \
    "hipGraphNode_t* pGraphNode, hipGraph_t graph, const hipGraphNode_t* pDependencies, " \
    "size_t numDependencies, const hipKernelNodeParams* pNodeParams") \
  X(578, hipGraphAddMemcpyNode, "hipError_t", \
    "hipGraphNode_t* pGraphNode, hipGraph_t graph, const hipGraphNode_t* pDependencies, " \
    "size_t numDependencies, const hipMemcpy3DParms* pCopyParams") \
  X(579, hipGraphAddMemsetNode, "hipError_t", \
    "hipGraphNode_t* pGraphNode, hipGraph_t graph, const hipGraphNode_t* pDependencies, " \
    "size_t numDependencies, const hipMemsetParams* pMemsetParams") \
  X(580, hipGraphInstantiate, "hipError_t", \
    "hipGraphExec_t* pGraphExec, hipGraph_t graph, hipGraphNode_t* pErrorNode, " \
    "char* pLogBuffer, size_t bufferSize") \
  X(581, hipGraphInstantiateWithFlags, "hipError_t", \
    "hipGraphExec_t* pGraphExec, hipGraph_t graph, unsigned long long flags") \
  X(582, hipGraphLaunch, "hipError_t", "hipGraphExec_t graphExec, hipStream_t stream") \
  X(583, hipGraphExecUpdate, "hipError_t", \
    "hipGraphExec_t hGraphExec, hipGraph_t hGraph, hipGraphNode_t* hErrorNode_out, " \
    "hipGraphExecUpdateResult* updateResult_out") \
  X(584, hipGraphExecDestroy, "hipError_t", "hipGraphExec_t graphExec") \
  X(585, hipDeviceSynchronize, "hipError_t", "") \
  X(586, hipDeviceReset, "hipError_t", "") \
  X(587, hipSetDevice, "hipError_t", "int deviceId") \
  X(588, hipModuleLoad, "hipError_t", "hipModule_t* module, const char* fname") \
  X(589, hipModuleLoadData, "hipError_t", "hipModule_t* module, const void* image") \
  X(590, hipModuleUnload, "hipError_t", "hipModule_t module") \
  X(591, hipModuleGetFunction, "hipError_t", \
    "hipFunction_t* function, hipModule_t module, const char* kname")
// clang-format on
