-- Ties a WAL to the file that it was written for. store/wal.py has the design.
ALTER TABLE state ADD stamp BLOB;
ALTER TABLE state ADD previous_stamp BLOB;
ALTER TABLE state ADD commit_count INTEGER NOT NULL DEFAULT 0;
UPDATE state SET stamp = randomblob(16);
