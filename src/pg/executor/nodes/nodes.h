/* Registers the two scan nodes. */
#ifndef STRATA_EXECUTOR_NODES_H
#define STRATA_EXECUTOR_NODES_H

void query_node_init(void);
void query_send_init(void);
void query_store_init(void);
void scan_node_init(void);

#endif
