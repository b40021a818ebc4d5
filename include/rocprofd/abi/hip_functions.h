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
    "hipFunction_t* function, hipModule_t module, const char* kname") \
  X(592, hipArray3DCreate, "hipError_t", \
    "hipArray_t* array, const HIP_ARRAY3D_DESCRIPTOR* pAllocateArray") \
  X(593, hipArrayCreate, "hipError_t", \
    "hipArray_t* pHandle, const HIP_ARRAY_DESCRIPTOR* pAllocateArray") \
  X(594, hipArrayDestroy, "hipError_t", "hipArray_t array") \
  X(595, hipCtxSynchronize, "hipError_t", "") \
  X(596, hipDestroyExternalMemory, "hipError_t", "hipExternalMemory_t extMem") \
  X(597, hipDeviceGraphMemTrim, "hipError_t", "int device") \
  X(598, hipDrvLaunchKernelEx, "hipError_t", \
    "const HIP_LAUNCH_CONFIG* config, hipFunction_t f, void** params, void** extra") \
  X(599, hipDrvMemcpy2DUnaligned, "hipError_t", "const hip_Memcpy2D* pCopy") \
  X(600, hipDrvMemcpy3D, "hipError_t", "const HIP_MEMCPY3D* pCopy") \
  X(601, hipDrvMemcpy3DAsync, "hipError_t", "const HIP_MEMCPY3D* pCopy, hipStream_t stream") \
  X(602, hipEventRecordWithFlags, "hipError_t", \
    "hipEvent_t event, hipStream_t stream, unsigned int flags") \
  X(603, hipExtLaunchMultiKernelMultiDevice, "hipError_t", \
    "hipLaunchParams* launchParamsList, int numDevices, unsigned int flags") \
  X(604, hipExtStreamCreateWithCUMask, "hipError_t", \
    "hipStream_t* stream, uint32_t cuMaskSize, const uint32_t* cuMask") \
  X(605, hipExternalMemoryGetMappedBuffer, "hipError_t", \
    "void** devPtr, hipExternalMemory_t extMem, const hipExternalMemoryBufferDesc* bufferDesc") \
  X(606, hipFreeArray, "hipError_t", "hipArray_t array") \
  X(607, hipFreeHost, "hipError_t", "void* ptr") \
  X(608, hipFreeMipmappedArray, "hipError_t", "hipMipmappedArray_t mipmappedArray") \
  X(609, hipGraphInstantiateWithParams, "hipError_t", \
    "hipGraphExec_t* pGraphExec, hipGraph_t graph, hipGraphInstantiateParams* instantiateParams") \
  X(610, hipGraphUpload, "hipError_t", "hipGraphExec_t graphExec, hipStream_t stream") \
  X(611, hipGraphicsMapResources, "hipError_t", \
    "int count, hipGraphicsResource_t* resources, hipStream_t stream") \
  X(612, hipGraphicsUnmapResources, "hipError_t", \
    "int count, hipGraphicsResource_t* resources, hipStream_t stream") \
  X(613, hipHccModuleLaunchKernel, "hipError_t", \
    "hipFunction_t f, uint32_t globalWorkSizeX, uint32_t globalWorkSizeY, " \
    "uint32_t globalWorkSizeZ, uint32_t localWorkSizeX, uint32_t localWorkSizeY, " \
    "uint32_t localWorkSizeZ, size_t sharedMemBytes, hipStream_t hStream, void** kernelParams, " \
    "void** extra, hipEvent_t startEvent, hipEvent_t stopEvent") \
  X(614, hipHostAlloc, "hipError_t", "void** ptr, size_t size, unsigned int flags") \
  X(615, hipImportExternalMemory, "hipError_t", \
    "hipExternalMemory_t* extMem_out, const hipExternalMemoryHandleDesc* memHandleDesc") \
  X(616, hipImportExternalSemaphore, "hipError_t", \
    "hipExternalSemaphore_t* extSem_out, const hipExternalSemaphoreHandleDesc* semHandleDesc") \
  X(617, hipIpcCloseMemHandle, "hipError_t", "void* devPtr") \
  X(618, hipIpcGetEventHandle, "hipError_t", "hipIpcEventHandle_t* handle, hipEvent_t event") \
  X(619, hipIpcGetMemHandle, "hipError_t", "hipIpcMemHandle_t* handle, void* devPtr") \
  X(620, hipIpcOpenEventHandle, "hipError_t", "hipEvent_t* event, hipIpcEventHandle_t handle") \
  X(621, hipIpcOpenMemHandle, "hipError_t", \
    "void** devPtr, hipIpcMemHandle_t handle, unsigned int flags") \
  X(622, hipLaunchByPtr, "hipError_t", "const void* func") \
  X(623, hipLaunchCooperativeKernelMultiDevice, "hipError_t", \
    "hipLaunchParams* launchParamsList, int numDevices, unsigned int flags") \
  X(624, hipLaunchKernelExC, "hipError_t", \
    "const hipLaunchConfig_t* config, const void* fPtr, void** args") \
  X(625, hipLibraryLoadData, "hipError_t", \
    "hipLibrary_t* library, const void* code, hipJitOption* jitOptions, " \
    "void** jitOptionsValues, unsigned int numJitOptions, hipLibraryOption* libraryOptions, " \
    "void** libraryOptionValues, unsigned int numLibraryOptions") \
  X(626, hipLibraryLoadFromFile, "hipError_t", \
    "hipLibrary_t* library, const char* fileName, hipJitOption* jitOptions, " \
    "void** jitOptionsValues, unsigned int numJitOptions, hipLibraryOption* libraryOptions, " \
    "void** libraryOptionValues, unsigned int numLibraryOptions") \
  X(627, hipLibraryUnload, "hipError_t", "hipLibrary_t library") \
  X(628, hipMalloc3D, "hipError_t", "hipPitchedPtr* pitchedDevPtr, hipExtent extent") \
  X(629, hipMalloc3DArray, "hipError_t", \
    "hipArray_t* array, const struct hipChannelFormatDesc* desc, hipExtent extent, " \
    "unsigned int flags") \
  X(630, hipMallocArray, "hipError_t", \
    "hipArray_t* array, const hipChannelFormatDesc* desc, size_t width, size_t height, " \
    "unsigned int flags") \
  X(631, hipMallocHost, "hipError_t", "void** ptr, size_t size") \
  X(632, hipMallocMipmappedArray, "hipError_t", \
    "hipMipmappedArray_t* mipmappedArray, const struct hipChannelFormatDesc* desc, " \
    "hipExtent extent, unsigned int numLevels, unsigned int flags") \
  X(633, hipMemAddressFree, "hipError_t", "void* devPtr, size_t size") \
  X(634, hipMemAddressReserve, "hipError_t", \
    "void** ptr, size_t size, size_t alignment, void* addr, unsigned long long flags") \
  X(635, hipMemAdvise, "hipError_t", \
    "const void* dev_ptr, size_t count, hipMemoryAdvise advice, int device") \
  X(636, hipMemAdvise_v2, "hipError_t", \
    "const void* dev_ptr, size_t count, hipMemoryAdvise advice, hipMemLocation location") \
  X(637, hipMemAllocHost, "hipError_t", "void** ptr, size_t size") \
  X(638, hipMemAllocPitch, "hipError_t", \
    "hipDeviceptr_t* dptr, size_t* pitch, size_t widthInBytes, size_t height, " \
    "unsigned int elementSizeBytes") \
  X(639, hipMemCreate, "hipError_t", \
    "hipMemGenericAllocationHandle_t* handle, size_t size, const hipMemAllocationProp* prop, " \
    "unsigned long long flags") \
  X(640, hipMemImportFromShareableHandle, "hipError_t", \
    "hipMemGenericAllocationHandle_t* handle, void* osHandle, " \
    "hipMemAllocationHandleType shHandleType") \
  X(641, hipMemMap, "hipError_t", \
    "void* ptr, size_t size, size_t offset, hipMemGenericAllocationHandle_t handle, " \
    "unsigned long long flags") \
  X(642, hipMemMapArrayAsync, "hipError_t", \
    "hipArrayMapInfo* mapInfoList, unsigned int count, hipStream_t stream") \
  X(643, hipMemPoolCreate, "hipError_t", \
    "hipMemPool_t* mem_pool, const hipMemPoolProps* pool_props") \
  X(644, hipMemPoolDestroy, "hipError_t", "hipMemPool_t mem_pool") \
  X(645, hipMemPoolImportFromShareableHandle, "hipError_t", \
    "hipMemPool_t* mem_pool, void* shared_handle, hipMemAllocationHandleType handle_type, " \
    "unsigned int flags") \
  X(646, hipMemPoolImportPointer, "hipError_t", \
    "void** dev_ptr, hipMemPool_t mem_pool, hipMemPoolPtrExportData* export_data") \
  X(647, hipMemPoolTrimTo, "hipError_t", "hipMemPool_t mem_pool, size_t min_bytes_to_hold") \
  X(648, hipMemPrefetchAsync_v2, "hipError_t", \
    "const void* dev_ptr, size_t count, hipMemLocation location, unsigned int flags, " \
    "hipStream_t stream") \
  X(649, hipMemRelease, "hipError_t", "hipMemGenericAllocationHandle_t handle") \
  X(650, hipMemRetainAllocationHandle, "hipError_t", \
    "hipMemGenericAllocationHandle_t* handle, void* addr") \
  X(651, hipMemSetAccess, "hipError_t", \
    "void* ptr, size_t size, const hipMemAccessDesc* desc, size_t count") \
  X(652, hipMemUnmap, "hipError_t", "void* ptr, size_t size") \
  X(653, hipMemcpy2DArrayToArray, "hipError_t", \
    "hipArray_t dst, size_t wOffsetDst, size_t hOffsetDst, hipArray_const_t src, " \
    "size_t wOffsetSrc, size_t hOffsetSrc, size_t width, size_t height, hipMemcpyKind kind") \
  X(654, hipMemcpy2DFromArray, "hipError_t", \
    "void* dst, size_t dpitch, hipArray_const_t src, size_t wOffset, size_t hOffset, " \
    "size_t width, size_t height, hipMemcpyKind kind") \
  X(655, hipMemcpy2DFromArrayAsync, "hipError_t", \
    "void* dst, size_t dpitch, hipArray_const_t src, size_t wOffset, size_t hOffset, " \
    "size_t width, size_t height, hipMemcpyKind kind, hipStream_t stream") \
  X(656, hipMemcpy2DToArray, "hipError_t", \
    "hipArray_t dst, size_t wOffset, size_t hOffset, const void* src, size_t spitch, " \
    "size_t width, size_t height, hipMemcpyKind kind") \
  X(657, hipMemcpy2DToArrayAsync, "hipError_t", \
    "hipArray_t dst, size_t wOffset, size_t hOffset, const void* src, size_t spitch, " \
    "size_t width, size_t height, hipMemcpyKind kind, hipStream_t stream") \
  X(658, hipMemcpy3DBatchAsync, "hipError_t", \
    "size_t numOps, struct hipMemcpy3DBatchOp* opList, size_t* failIdx, " \
    "unsigned long long flags, hipStream_t stream") \
  X(659, hipMemcpy3DPeer, "hipError_t", "hipMemcpy3DPeerParms* p") \
  X(660, hipMemcpy3DPeerAsync, "hipError_t", "hipMemcpy3DPeerParms* p, hipStream_t stream") \
  X(661, hipMemcpyAtoA, "hipError_t", \
    "hipArray_t dstArray, size_t dstOffset, hipArray_t srcArray, size_t srcOffset, " \
    "size_t ByteCount") \
  X(662, hipMemcpyAtoD, "hipError_t", \
    "hipDeviceptr_t dstDevice, hipArray_t srcArray, size_t srcOffset, size_t ByteCount") \
  X(663, hipMemcpyAtoH, "hipError_t", \
    "void* dst, hipArray_t srcArray, size_t srcOffset, size_t count") \
  X(664, hipMemcpyAtoHAsync, "hipError_t", \
    "void* dstHost, hipArray_t srcArray, size_t srcOffset, size_t ByteCount, hipStream_t stream") \
  X(665, hipMemcpyBatchAsync, "hipError_t", \
    "void** dsts, void** srcs, size_t* sizes, size_t count, hipMemcpyAttributes* attrs, " \
    "size_t* attrsIdxs, size_t numAttrs, size_t* failIdx, hipStream_t stream") \
  X(666, hipMemcpyDtoA, "hipError_t", \
    "hipArray_t dstArray, size_t dstOffset, hipDeviceptr_t srcDevice, size_t ByteCount") \
  X(667, hipMemcpyFromArray, "hipError_t", \
    "void* dst, hipArray_const_t srcArray, size_t wOffset, size_t hOffset, size_t count, " \
    "hipMemcpyKind kind") \
  X(668, hipMemcpyHtoA, "hipError_t", \
    "hipArray_t dstArray, size_t dstOffset, const void* srcHost, size_t count") \
  X(669, hipMemcpyHtoAAsync, "hipError_t", \
    "hipArray_t dstArray, size_t dstOffset, const void* srcHost, size_t ByteCount, " \
    "hipStream_t stream") \
  X(670, hipMemcpyParam2D, "hipError_t", "const hip_Memcpy2D* pCopy") \
  X(671, hipMemcpyParam2DAsync, "hipError_t", "const hip_Memcpy2D* pCopy, hipStream_t stream") \
  X(672, hipMemcpyToArray, "hipError_t", \
    "hipArray_t dst, size_t wOffset, size_t hOffset, const void* src, size_t count, " \
    "hipMemcpyKind kind") \
  X(673, hipMemset3D, "hipError_t", "hipPitchedPtr pitchedDevPtr, int value, hipExtent extent") \
  X(674, hipMemset3DAsync, "hipError_t", \
    "hipPitchedPtr pitchedDevPtr, int value, hipExtent extent, hipStream_t stream") \
  X(675, hipMemsetD16, "hipError_t", "hipDeviceptr_t dest, unsigned short value, size_t count") \
  X(676, hipMemsetD16Async, "hipError_t", \
    "hipDeviceptr_t dest, unsigned short value, size_t count, hipStream_t stream") \
  X(677, hipMemsetD2D16, "hipError_t", \
    "hipDeviceptr_t dst, size_t dstPitch, unsigned short value, size_t width, size_t height") \
  X(678, hipMemsetD2D16Async, "hipError_t", \
    "hipDeviceptr_t dst, size_t dstPitch, unsigned short value, size_t width, size_t height, " \
    "hipStream_t stream") \
  X(679, hipMemsetD2D32, "hipError_t", \
    "hipDeviceptr_t dst, size_t dstPitch, unsigned int value, size_t width, size_t height") \
  X(680, hipMemsetD2D32Async, "hipError_t", \
    "hipDeviceptr_t dst, size_t dstPitch, unsigned int value, size_t width, size_t height, " \
    "hipStream_t stream") \
  X(681, hipMemsetD2D8, "hipError_t", \
    "hipDeviceptr_t dst, size_t dstPitch, unsigned char value, size_t width, size_t height") \
  X(682, hipMemsetD2D8Async, "hipError_t", \
    "hipDeviceptr_t dst, size_t dstPitch, unsigned char value, size_t width, size_t height, " \
    "hipStream_t stream") \
  X(683, hipMipmappedArrayCreate, "hipError_t", \
    "hipMipmappedArray_t* pHandle, HIP_ARRAY3D_DESCRIPTOR* pMipmappedArrayDesc, " \
    "unsigned int numMipmapLevels") \
  X(684, hipMipmappedArrayDestroy, "hipError_t", "hipMipmappedArray_t hMipmappedArray") \
  X(685, hipModuleLaunchCooperativeKernel, "hipError_t", \
    "hipFunction_t f, unsigned int gridDimX, unsigned int gridDimY, unsigned int gridDimZ, " \
    "unsigned int blockDimX, unsigned int blockDimY, unsigned int blockDimZ, " \
    "unsigned int sharedMemBytes, hipStream_t stream, void** kernelParams") \
  X(686, hipModuleLaunchCooperativeKernelMultiDevice, "hipError_t", \
    "hipFunctionLaunchParams* launchParamsList, unsigned int numDevices, unsigned int flags") \
  X(687, hipModuleLoadDataEx, "hipError_t", \
    "hipModule_t* module, const void* image, unsigned int numOptions, hipJitOption* options, " \
    "void** optionValues") \
  X(688, hipModuleLoadFatBinary, "hipError_t", "hipModule_t* module, const void* fatbin") \
  X(689, hipSignalExternalSemaphoresAsync, "hipError_t", \
    "const hipExternalSemaphore_t* extSemArray, " \
    "const hipExternalSemaphoreSignalParams* paramsArray, unsigned int numExtSems, " \
    "hipStream_t stream") \
  X(690, hipStreamAttachMemAsync, "hipError_t", \
    "hipStream_t stream, void* dev_ptr, size_t length, unsigned int flags") \
  X(691, hipStreamBatchMemOp, "hipError_t", \
    "hipStream_t stream, unsigned int count, hipStreamBatchMemOpParams* paramArray, " \
    "unsigned int flags") \
  X(692, hipStreamBeginCaptureToGraph, "hipError_t", \
    "hipStream_t stream, hipGraph_t graph, const hipGraphNode_t* dependencies, " \
    "const hipGraphEdgeData* dependencyData, size_t numDependencies, hipStreamCaptureMode mode") \
  X(693, hipStreamWaitValue32, "hipError_t", \
    "hipStream_t stream, void* ptr, uint32_t value, unsigned int flags, uint32_t mask") \
  X(694, hipStreamWaitValue64, "hipError_t", \
    "hipStream_t stream, void* ptr, uint64_t value, unsigned int flags, uint64_t mask") \
  X(695, hipStreamWriteValue32, "hipError_t", \
    "hipStream_t stream, void* ptr, uint32_t value, unsigned int flags") \
  X(696, hipStreamWriteValue64, "hipError_t", \
    "hipStream_t stream, void* ptr, uint64_t value, unsigned int flags") \
  X(697, hipWaitExternalSemaphoresAsync, "hipError_t", \
    "const hipExternalSemaphore_t* extSemArray, " \
    "const hipExternalSemaphoreWaitParams* paramsArray, unsigned int numExtSems, " \
    "hipStream_t stream")
// clang-format on
