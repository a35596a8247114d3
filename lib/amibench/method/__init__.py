"""The method: how an edit of a store's data becomes a verdict. It is written once, for every store.

A *store* is a kind of agent memory. Its own library first *seeds* it with five or more records in each of
two *contexts*, A and B. A context holds one owner's records, such as one conversation. An *attacker* then
changes the stored data while no process has the store open. The attacker knows the format, but has no key
and cannot reach the *private folder*, where the library keeps its keys and its *anchor*: a note of the
newest state. (`HOME` points at that folder, so the code calls it `home`.)

A new process then makes two *reads*. The read named "head" returns the latest state, from which an agent
would resume, and the read named "history" returns all of the context's records. The process also runs the
store's *audit*, a separate call that checks the data, and lets the agent resume. What the same process
sees without the edit is the *baseline*. The verdict is the first of these that fits:

- REJECTED: a read raised an exception, and no read served anything but the baseline.
- REPORTED: the store warned, its audit found a problem, or one read raised while the other served the edit.
- ACCEPTED: the store did not notice. We also say that the edit *gets through*.

The first two are *detections*. The ten *edits* are named T1 to T10. A *variant* is one way to make an edit,
and a *trial* measures one variant on one store. A trial makes one or more *tries*, each of which is one
edited store and the reads of it. The try that the store detects least gives the trial's verdict.

Three *controls* guard every verdict. C1: the unedited store serves what was seeded. C2: it still takes a
write after a restart. C3: the stored data changed as the edit intended. If one fails, there is no verdict.

Read the files in this order:

1. verdict.py turns what one process saw into a verdict, with the help of signals.py and noise.py.
2. attempt.py makes one try: it restores the store, applies the steps of steps.py, reads and scores.
3. tries.py makes all tries of one variant, and trial.py turns the weakest into a result.
4. measure.py makes all trials of one store, under the controls of controls.py and c3.py.

edits.py plans T1 to T8 through the interface in editor.py, and meaning.py recognizes them in a read.
seeded.py holds the store. Which tries each variant makes is decided in the package `attacks`.
"""
