# As course projects are written: nvcc by its full path, a dropped architecture, machine code only, separable
# compilation, and g++ linking the static runtime.
TARGETS = -gencode arch=compute_60,code=sm_60

test: app
	./app

app: main.cpp sum.o square.o
	"$(CUDA)/bin/nvcc" $(TARGETS) -dlink sum.o square.o -o link.o
	g++ $^ link.o -L"$(CUDA)/lib64" -L"$(CUDA)/lib" -lcudadevrt -lcudart_static -ldl -lpthread -lrt -o $@

%.o: %.cu
	"$(CUDA)/bin/nvcc" $(TARGETS) -dc $< -o $@
