/* The lives of modules, memory and graphs, with several devices and with work still pending. */
#include "support.h"

#include "base/bits.h"

enum { MIB = 1 << 20 };

static size_t free_memory(void) {
    size_t free;
    OK(cuMemGetInfo(&free, NULL));
    return free;
}

static void a_library_has_variables_per_context_and_managed_ones_once(void **state) {
    CUlibrary library;
    CUkernel count;
    CUcontext second;
    CUdeviceptr managed[2];
    volatile uint32_t *cells = new_cells(2);
    OK(cuLibraryLoadData(&library, TEST_PTX, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&count, library, "count"));
    OK(cuCtxCreate(&second, NULL, 0, 1));
    for (int turn = 0; turn < 4; turn++) {
        volatile uint32_t *cell = cells + turn % 2;
        OK(cuCtxSetCurrent(turn % 2 ? second : *state));
        OK(cuLaunchKernel((CUfunction)count, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&cell, &(uint32_t){1 + turn}},
                          NULL));
        OK(cuCtxSynchronize());
        OK(cuLibraryGetManaged(&managed[turn % 2], NULL, library, "shared_counter"));
    }
    assert_true(cells[0] == 5 + 1 && cells[1] == 5 + 2);
    OK(cuCtxDestroy(second));
    assert_true(managed[0] == managed[1] && *(uint32_t *)managed[0] == 7);
    OK(cuLibraryUnload(library));
}

static void a_module_outlives_its_unloading_while_it_has_work(void **state) {
    (void)state;
    volatile uint32_t *cells = new_cells(2);
    CUmodule module;
    OK(cuFuncGetModule(&module, kernel_named("count")));
    OK(launch("await", NULL, cells, 1));
    OK(launch("count", NULL, cells + 1, 1));
    OK(cuModuleUnload(module));
    cells[0] = 1;
    OK(cuCtxSynchronize());
    assert_int_equal(cells[1], 5);
}

static void a_linked_image_can_be_saved_but_not_cut(void **state) {
    (void)state;
    CUlinkState link;
    CUmodule module;
    void *image;
    size_t bytes;
    OK(cuLinkCreate(0, NULL, NULL, &link));
    OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)TEST_PTX, strlen(TEST_PTX), NULL, 0, NULL, NULL));
    OK(cuLinkComplete(link, &image, &bytes));
    char path[] = BUILD_DIR "/tests/linked XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, image, bytes), bytes);
    OK(cuLinkDestroy(link));
    OK(cuModuleLoad(&module, path));
    OK(cuModuleGetFunction(&(CUfunction){NULL}, module, "append"));
    assert_int_equal(ftruncate(fd, (off_t)bytes / 2), 0);
    FAILS(cuModuleLoad(&module, path), INVALID_IMAGE);
    FAILS(cuModuleLoad(&module, BUILD_DIR), INVALID_IMAGE);
    close(fd);
    unlink(path);
}

static void the_oldest_launch_calls_work(void **state) {
    (void)state;
    volatile uint32_t *cell = new_cells(1);
    CUfunction add = kernel_named("add");
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    OK(cuFuncSetBlockShape(add, 3, 2, 1));
    OK(cuParamSetv(add, 0, &cell, sizeof cell));
    OK(cuParamSeti(add, sizeof cell, 10));
    FAILS(cuParamSeti(add, 4095, 0), INVALID_VALUE);
    OK(cuParamSetSize(add, sizeof cell + 4));
    OK(cuLaunchGrid(add, 5, 7));
#pragma GCC diagnostic pop
    OK(cuCtxSynchronize());
    assert_int_equal(*cell, 3 * 2 * 5 * 7 * 10);
}

static void peers_copy_after_the_work_of_both(void **state) {
    CUcontext second;
    CUdeviceptr here, there;
    int device;
    OK(cuMemAlloc(&here, (size_t)8 * MIB));
    OK(cuMemsetD32Async(here, 42, (size_t)2 * MIB, new_stream(CU_STREAM_NON_BLOCKING)));
    OK(cuCtxCreate(&second, NULL, 0, 1));
    OK(cuCtxEnablePeerAccess(*state, 0));
    FAILS(cuCtxEnablePeerAccess(*state, 0), PEER_ACCESS_ALREADY_ENABLED);
    OK(cuMemAlloc(&there, 4));
    OK(cuPointerGetAttribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, there));
    OK(cuMemcpyPeer(there, second, here + (size_t)8 * MIB - 4, *state, 4));
    uint32_t value;
    OK(cuMemcpyDtoH(&value, there, 4));
    assert_true(device == 1 && value == 42);
    OK(cuCtxDestroy(second));
    FAILS(cuMemcpyDtoH(&value, there, 4), INVALID_VALUE);
}

static void shapes_that_overflow_are_refused(void **state) {
    (void)state;
    CUdeviceptr block;
    char host[64];
    OK(cuMemAlloc(&block, sizeof host));
    FAILS(cuMemcpyHtoD(block, host, SIZE_MAX), INVALID_VALUE);
    FAILS(cuMemsetD32(block, 0, SIZE_MAX / 4 + 2), INVALID_VALUE);
    FAILS(cuMemsetD2D8(block, (size_t)1 << 63, 0, 1, 3), INVALID_VALUE);
    FAILS(cuMemAllocPitch(&(CUdeviceptr){0}, &(size_t){0}, (size_t)1 << 32, (size_t)1 << 32, 4), OUT_OF_MEMORY);
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = host,
                          .srcPitch = 4,
                          .srcHeight = 4,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = block,
                          .dstPitch = 4,
                          .dstHeight = 4,
                          .WidthInBytes = 4,
                          .Height = 4,
                          .Depth = 4};
    memset(host, 0, sizeof host);
    OK(cuMemcpy3D(&copy));
    copy.dstZ = (size_t)1 << 60;
    FAILS(cuMemcpy3D(&copy), INVALID_VALUE);
}

static void a_loop_that_runs_ahead_reuses_its_pool_block(void **state) {
    (void)state;
    volatile uint32_t *gate = new_cells(1);
    CUstream stream = new_stream(0), other = new_stream(0);
    CUdeviceptr first = 0, block;
    size_t before = free_memory();
    OK(cuStreamWaitValue32(stream, (CUdeviceptr)gate, 1, CU_STREAM_WAIT_VALUE_EQ));
    for (int i = 0; i < 100; i++) {
        OK(cuMemAllocAsync(&block, (size_t)16 * MIB, stream));
        assert_int_equal(block, first = i ? first : block);
        OK(cuMemFreeAsync(block, stream));
    }
    FAILS(cuMemFreeAsync(block, stream), INVALID_VALUE);
    OK(cuMemAllocAsync(&block, (size_t)16 * MIB, other));
    assert_int_not_equal(block, first);
    OK(cuMemFreeAsync(block, other));
    *gate = 1;
    OK(cuCtxSynchronize());
    assert_int_equal(free_memory(), before);
}

static void a_mapping_has_only_the_access_it_was_given(void **state) {
    (void)state;
    const size_t page = (size_t)2 * MIB, before = free_memory();
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READ};
    CUmemGenericAllocationHandle physical;
    CUdeviceptr start;
    uint32_t value;
    OK(cuMemAddressReserve(&start, 2 * page, 8 * page, 0, 0));
    assert_int_equal(start % (8 * page), 0);
    OK(cuMemCreate(&physical, page, &(CUmemAllocationProp){CU_MEM_ALLOCATION_TYPE_PINNED, .location = access.location},
                   0));
    OK(cuMemMap(start, page, 0, physical, 0));
    OK(cuMemRelease(physical));
    FAILS(cuMemcpyDtoH(&value, start, 4), INVALID_VALUE);
    OK(cuMemSetAccess(start, page, &access, 1));
    OK(cuMemcpyDtoH(&value, start, 4));
    FAILS(cuMemcpyDtoH(&value, start + page - 2, 4), INVALID_VALUE);
    FAILS(cuMemsetD8(start, 0, 1), INVALID_VALUE);
    FAILS(cuMemAddressFree(start, 2 * page), INVALID_VALUE);
    OK(cuMemUnmap(start, page));
    OK(cuMemAddressFree(start, 2 * page));
    assert_int_equal(free_memory(), before);
}

static void a_ticket_that_is_not_ours_is_refused(void **state) {
    (void)state;
    CUdeviceptr block;
    CUipcMemHandle ticket = {0};
    FAILS(cuIpcOpenMemHandle(&block, ticket, 0), INVALID_VALUE);
    FAILS(cuIpcOpenEventHandle(&(CUevent){NULL}, (CUipcEventHandle){0}), INVALID_VALUE);
    OK(cuMemAlloc(&block, 4));
    FAILS(cuIpcCloseMemHandle(block), INVALID_VALUE);
}

static CUgraphNode add_append(CUgraph graph, volatile uint32_t *cell, uint32_t digit) {
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS params = {
        kernel_named("append"), 1, 1, 1, 1, 1, 1, .kernelParams = (void *[]){&cell, &digit}};
    OK(cuGraphAddKernelNode(&node, graph, NULL, 0, &params));
    return node;
}

static void a_graph_follows_its_edges_not_its_making(void **state) {
    (void)state;
    volatile uint32_t *cell = new_cells(1);
    CUgraph graph;
    CUgraphExec executable;
    CUgraphNode nodes[7];
    OK(cuGraphCreate(&graph, 0));
    const uint32_t digits[COUNT_OF(nodes)] = {4, 7, 1, 6, 3, 2, 5};
    for (size_t i = 0; i < COUNT_OF(nodes); i++) nodes[digits[i] - 1] = add_append(graph, cell, digits[i]);
    OK(cuGraphAddDependencies(graph, nodes, nodes + 1, NULL, COUNT_OF(nodes) - 1));
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphLaunch(executable, NULL));
    OK(cuCtxSynchronize());
    assert_int_equal(*cell, 1234567);
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));
}

static void count_call(void *calls) { ++*(atomic_int *)calls; }

static void a_user_object_goes_after_the_last_launch(void **state) {
    (void)state;
    volatile uint32_t *cells = new_cells(2);
    atomic_int destroyed = 0;
    CUgraph graph;
    CUgraphExec executable;
    CUuserObject object;
    OK(cuGraphCreate(&graph, 0));
    add_append(graph, cells + 1, 1);
    OK(cuUserObjectCreate(&object, &destroyed, count_call, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    OK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    FAILS(cuUserObjectRelease(object, 1), INVALID_VALUE);
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphDestroy(graph));
    OK(launch("await", NULL, cells, 1));
    OK(cuGraphLaunch(executable, NULL));
    OK(cuGraphExecDestroy(executable));
    assert_int_equal(destroyed, 0);
    cells[0] = 1;
    OK(cuCtxSynchronize());
    assert_true(destroyed == 1 && cells[1] == 1);
}

static void a_switch_runs_the_body_that_its_condition_names(void **state) {
    volatile uint32_t *cell = new_cells(1);
    for (unsigned choice = 0; choice < 4; choice++) {
        CUgraph graph;
        CUgraphExec executable;
        CUgraphNodeParams params = {CU_GRAPH_NODE_TYPE_CONDITIONAL,
                                    .conditional = {.type = CU_GRAPH_COND_TYPE_SWITCH, .size = 3, .ctx = *state}};
        OK(cuGraphCreate(&graph, 0));
        OK(cuGraphConditionalHandleCreate(&params.conditional.handle, graph, *state, choice,
                                          CU_GRAPH_COND_ASSIGN_DEFAULT));
        OK(cuGraphAddNode(&(CUgraphNode){NULL}, graph, NULL, NULL, 0, &params));
        for (uint32_t body = 0; body < 3; body++) add_append(params.conditional.phGraph_out[body], cell, body + 1);
        OK(cuGraphInstantiate(&executable, graph, 0));
        OK(cuGraphLaunch(executable, NULL));
        OK(cuGraphExecDestroy(executable));
        OK(cuGraphDestroy(graph));
    }
    OK(cuCtxSynchronize());
    assert_int_equal(*cell, 123);
}

static void a_graph_whose_memory_is_gone_does_not_run(void **state) {
    CUgraph graph;
    CUgraphExec executable;
    CUDA_MEMSET_NODE_PARAMS fill = {.elementSize = 1, .width = (size_t)4 * MIB, .height = 1};
    OK(cuMemAlloc(&fill.dst, fill.width));
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddMemsetNode(&(CUgraphNode){NULL}, graph, NULL, 0, &fill, *state));
    FAILS(cuGraphAddChildGraphNode(&(CUgraphNode){NULL}, graph, NULL, 0, graph), INVALID_VALUE);
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuMemFree(fill.dst));
    FAILS(cuGraphLaunch(executable, NULL), INVALID_VALUE);
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_library_has_variables_per_context_and_managed_ones_once),
        TEST(a_module_outlives_its_unloading_while_it_has_work),
        TEST(a_linked_image_can_be_saved_but_not_cut),
        TEST(the_oldest_launch_calls_work),
        TEST(peers_copy_after_the_work_of_both),
        TEST(shapes_that_overflow_are_refused),
        TEST(a_loop_that_runs_ahead_reuses_its_pool_block),
        TEST(a_mapping_has_only_the_access_it_was_given),
        TEST(a_ticket_that_is_not_ours_is_refused),
        TEST(a_graph_follows_its_edges_not_its_making),
        TEST(a_user_object_goes_after_the_last_launch),
        TEST(a_switch_runs_the_body_that_its_condition_names),
        TEST(a_graph_whose_memory_is_gone_does_not_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
