// The functions of RCCL that the agent records: X(id, name, result type, parameters).
// Ids are ours and last for ever. The agent finds an operation's arguments by their names here.
#pragma once

// clang-format off
#define ROCPROFD_RCCL_FUNCTIONS(X) \
  X(896, ncclAllReduce, "ncclResult_t", \
    "const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype, " \
    "ncclRedOp_t op, ncclComm_t comm, hipStream_t stream") \
  X(897, ncclAllGather, "ncclResult_t", \
    "const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype, " \
    "ncclComm_t comm, hipStream_t stream") \
  X(898, ncclReduceScatter, "ncclResult_t", \
    "const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype, " \
    "ncclRedOp_t op, ncclComm_t comm, hipStream_t stream") \
  X(899, ncclBroadcast, "ncclResult_t", \
    "const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype, int root, " \
    "ncclComm_t comm, hipStream_t stream") \
  X(900, ncclBcast, "ncclResult_t", \
    "void* buff, size_t count, ncclDataType_t datatype, int root, ncclComm_t comm, " \
    "hipStream_t stream") \
  X(901, ncclReduce, "ncclResult_t", \
    "const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype, " \
    "ncclRedOp_t op, int root, ncclComm_t comm, hipStream_t stream") \
  X(902, ncclGather, "ncclResult_t", \
    "const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype, int root, " \
    "ncclComm_t comm, hipStream_t stream") \
  X(903, ncclScatter, "ncclResult_t", \
    "const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype, int root, " \
    "ncclComm_t comm, hipStream_t stream") \
  X(904, ncclAllToAll, "ncclResult_t", \
    "const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype, " \
    "ncclComm_t comm, hipStream_t stream") \
  X(905, ncclAllToAllv, "ncclResult_t", \
    "const void* sendbuff, const size_t* sendcounts, const size_t* sdispls, void* recvbuff, " \
    "const size_t* recvcounts, const size_t* rdispls, ncclDataType_t datatype, ncclComm_t comm, " \
    "hipStream_t stream") \
  X(906, ncclSend, "ncclResult_t", \
    "const void* sendbuff, size_t count, ncclDataType_t datatype, int peer, ncclComm_t comm, " \
    "hipStream_t stream") \
  X(907, ncclRecv, "ncclResult_t", \
    "void* recvbuff, size_t count, ncclDataType_t datatype, int peer, ncclComm_t comm, " \
    "hipStream_t stream") \
  X(908, ncclAllReduceWithBias, "ncclResult_t", \
    "const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype, " \
    "ncclRedOp_t op, ncclComm_t comm, hipStream_t stream, const void* acc") \
  X(909, ncclGroupStart, "ncclResult_t", "") \
  X(910, ncclGroupEnd, "ncclResult_t", "") \
  X(911, ncclCommInitRank, "ncclResult_t", \
    "ncclComm_t* newcomm, int nranks, ncclUniqueId commId, int rank") \
  X(912, ncclCommInitRankConfig, "ncclResult_t", \
    "ncclComm_t* newcomm, int nranks, ncclUniqueId commId, int rank, ncclConfig_t* config") \
  X(913, ncclCommInitRankScalable, "ncclResult_t", \
    "ncclComm_t* newcomm, int nranks, int rank, int nId, ncclUniqueId* commIds, " \
    "ncclConfig_t* config") \
  X(914, ncclCommInitAll, "ncclResult_t", "ncclComm_t* comms, int ndev, const int* devlist") \
  X(915, ncclCommSplit, "ncclResult_t", \
    "ncclComm_t comm, int color, int key, ncclComm_t* newcomm, ncclConfig_t* config") \
  X(916, ncclCommShrink, "ncclResult_t", \
    "ncclComm_t comm, int* excludeRanksList, int excludeRanksCount, ncclComm_t* newcomm, " \
    "ncclConfig_t* config, int shrinkFlags") \
  X(917, ncclCommFinalize, "ncclResult_t", "ncclComm_t comm") \
  X(918, ncclCommDestroy, "ncclResult_t", "ncclComm_t comm") \
  X(919, ncclCommAbort, "ncclResult_t", "ncclComm_t comm") \
  X(920, ncclCommCount, "ncclResult_t", "ncclComm_t comm, int* count") \
  X(921, ncclCommUserRank, "ncclResult_t", "ncclComm_t comm, int* rank") \
  X(922, ncclCommCuDevice, "ncclResult_t", "ncclComm_t comm, int* device") \
  X(923, ncclCommGetAsyncError, "ncclResult_t", "ncclComm_t comm, ncclResult_t* asyncError") \
  X(924, ncclGetUniqueId, "ncclResult_t", "ncclUniqueId* uniqueId") \
  X(925, ncclGetVersion, "ncclResult_t", "int* version") \
  X(926, ncclCommRegister, "ncclResult_t", \
    "ncclComm_t comm, void* buff, size_t size, void** handle") \
  X(927, ncclCommDeregister, "ncclResult_t", "ncclComm_t comm, void* handle") \
  X(928, ncclMemAlloc, "ncclResult_t", "void** ptr, size_t size") \
  X(929, ncclMemFree, "ncclResult_t", "void* ptr") \
  X(930, ncclRedOpCreatePreMulSum, "ncclResult_t", \
    "ncclRedOp_t* op, void* scalar, ncclDataType_t datatype, ncclScalarResidence_t residence, " \
    "ncclComm_t comm") \
  X(931, ncclRedOpDestroy, "ncclResult_t", "ncclRedOp_t op, ncclComm_t comm")
// clang-format on
