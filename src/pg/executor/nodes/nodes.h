/* Registers the two scan nodes and their executor hooks. Call each once, when the library loads. */
#ifndef STRATA_PG_EXECUTOR_NODES_NODES_H
#define STRATA_PG_EXECUTOR_NODES_NODES_H

void change_batches_init(void);
void query_node_init(void);
void query_send_init(void);
void query_store_init(void);
void scan_node_init(void);

#endif
