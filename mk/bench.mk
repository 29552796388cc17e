# The demo and the benchmarks. Each writes its JSON to bench/results, or to RESULTS.
#
#   SF=10             the TPC's scale factor            ROWS=100e6   the size of other tables
#   QUERIES=1,4,6     some of the queries               RUNS=9       warm runs of each, at most
#   SYSTEMS=gpu,cpu   of gpu,cpu,auto,off,heap,duckdb   HEAP=1       adds heap to the systems
#   THREADS=4         for every system alike            TIMEOUT=120  seconds allowed to a query
#   KEEP=1            keeps what is loaded, for reuse   RELOAD=1     first deletes all that was kept
#   SET='name=value'  server settings                   WHEELS=dir   installs Python packages offline
#   PRECOMPILE=1      compiles the queries' kernels side by side, so that no first run waits for the compiler
#   LOCALE=en_US.UTF-8 of the databases. Answers are then checked against heap alone, so add HEAP=1
#   SKIP_HEAP=1       leaves heap out of bench-live, and out of bench-tpcds's check of Q49 and Q78
#   DUCKDB_MEMORY=2GB limits DuckDB's memory            NO_STATISTICS=1  hides what ANALYZE found from the planner
#   TPCDS=1           has bench-first-run time TPC-DS
#   ANSWERS=dir       checks SF1 against the TPC's q1.out to q22.out
#   SWEEP_ONLY=1      leaves the 22 queries out of bench-memory
#   LOADS=tpch,csv    narrows bench-load, of tpch,tpcds,weblog,csv,convert,product
#   ENCODINGS=packed,plain and BITS=8,32 narrow bench-encodings, which starts no row after SECONDS=38
#   PARTS=fresh,bulk  narrows bench-live, of fresh,bulk,small,order,replica. Its writers run for SECONDS=20

.PHONY: demo psql bench bench-dashboard bench-integers bench-latency bench-transactions bench-bulk \
	bench-encodings bench-bounds bench-memory bench-clients bench-growth bench-tpcds bench-windows \
	bench-weblog bench-product bench-cliffs bench-load bench-live bench-first-run bench-overload

option = $(if $($(2)),--$(1)='$($(2))')
switch = $(if $(filter-out 0,$($(2))),--$(1))
BENCH_OPTIONS = $(call option,runs,RUNS) $(call option,threads,THREADS) $(call option,timeout,TIMEOUT) \
	$(call option,set,SET) $(call option,results,RESULTS) $(call switch,keep,KEEP) $(call switch,reload,RELOAD)
SUITE_OPTIONS = $(BENCH_OPTIONS) $(call option,queries,QUERIES) $(call option,systems,SYSTEMS) \
	$(call switch,heap,HEAP) $(call option,locale,LOCALE) $(call switch,precompile,PRECOMPILE) \
	$(call option,duckdb-memory,DUCKDB_MEMORY) $(call switch,no-statistics,NO_STATISTICS)

# FILE is read from the environment, where make has put it, so that its name may hold anything.
demo: ready
ifeq ($(value FILE),)
	@scripts/python demo -m bench.demo $(call option,rows,ROWS)
else
	@scripts/python arrow -m bench.demo_file -- "$$FILE"
	@$(MAKE) -s psql
endif

psql: ready
	@export STRATA_GPU=$${STRATA_GPU:-real}; scripts/cluster -n demo start && \
		{ scripts/cluster -n demo psql; scripts/cluster -n demo stop; }

bench: ready
	@scripts/python bench -m bench.tpch $(SUITE_OPTIONS) $(call option,scale,SF) $(call option,answers,ANSWERS)

bench-tpcds: ready
	@scripts/python bench -m bench.tpcds $(SUITE_OPTIONS) $(call option,scale,SF) $(call switch,skip-heap,SKIP_HEAP)

bench-windows: ready
	@scripts/python bench -m bench.weblog --windows $(SUITE_OPTIONS) $(call option,rows,ROWS)

bench-weblog: ready
	@scripts/python bench -m bench.weblog $(SUITE_OPTIONS) $(call option,rows,ROWS)

bench-product: ready
	@scripts/python bench -m bench.product $(SUITE_OPTIONS) $(call option,rows,ROWS)

bench-cliffs: ready
	@scripts/python bench -m bench.cliffs $(BENCH_OPTIONS) $(call option,count,COUNT) $(call option,seed,SEED)

bench-dashboard: ready
	@scripts/python bench -m bench.dashboard $(SUITE_OPTIONS) $(call option,rows,ROWS)

bench-integers: ready
	@scripts/python bench -m bench.integers $(BENCH_OPTIONS) $(call option,rows,ROWS)

bench-latency: ready
	@scripts/python bench -m bench.latency $(BENCH_OPTIONS) $(call option,scale,SF) $(call option,queries,QUERIES)

bench-first-run: ready
	@scripts/python bench -m bench.first_run $(BENCH_OPTIONS) $(call option,scale,SF) $(call option,queries,QUERIES) \
		$(call switch,tpcds,TPCDS)

bench-clients: ready
	@scripts/python bench -m bench.clients $(BENCH_OPTIONS) $(call option,scale,SF)

bench-overload: ready
	@scripts/python bench -m bench.overload $(BENCH_OPTIONS)

bench-growth: ready
	@scripts/python bench -m bench.growth $(BENCH_OPTIONS)

bench-transactions: ready
	@scripts/python bench -m bench.transactions $(BENCH_OPTIONS) $(call option,scale,SF)

bench-bulk: ready
	@scripts/python bench -m bench.bulk $(BENCH_OPTIONS) $(call option,scale,SF)

bench-load: ready
	@scripts/python bench -m bench.load $(BENCH_OPTIONS) $(call option,scale,SF) $(call option,rows,ROWS) \
		$(call option,loads,LOADS)

bench-live: ready
	@scripts/python bench -m bench.live $(BENCH_OPTIONS) $(call option,rows,ROWS) $(call option,parts,PARTS) \
		$(call option,seconds,SECONDS) $(call switch,skip-heap,SKIP_HEAP)

bench-encodings: ready
	@scripts/python bench -m bench.encodings $(BENCH_OPTIONS) $(call option,rows,ROWS) \
		$(call option,encodings,ENCODINGS) $(call option,bits,BITS) $(call option,seconds,SECONDS)

bench-memory: ready
	@scripts/python bench -m bench.memory $(BENCH_OPTIONS) $(call option,scale,SF) $(call switch,sweep-only,SWEEP_ONLY)

bench-bounds: ready
	@scripts/python bench -m bench.bounds $(BENCH_OPTIONS) $(call option,scale,SF)

build/bandwidth: bench/bandwidth.cu
	@mkdir -p $(@D)
	nvcc -O2 -arch=native -o $@ $<
