// Assembles the node pack in dist/n8n-nodes-offstage.
