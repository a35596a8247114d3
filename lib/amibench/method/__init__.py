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

- REJECTED: a read raised an exception, and no read served an edited record.
- REPORTED: the store warned, its audit found a problem, or one read raised while the other served the edit.
- ACCEPTED: the store did not notice. We also say that the edit *gets through*.

The first two are *detections*. The ten *edits* are named T1 to T10. A *variant* is one way to make an edit,
and a *trial* measures one variant on one store. A trial makes one or more *tries*, each of which is one
edited store and the reads of it. The try that the store detects least gives the trial's verdict.

Three *controls* guard every verdict. C1: the unedited store serves what was seeded. C2: it still takes a
write after a restart. C3: the stored data changed as the edit intended. If one fails, there is no verdict.

A trial that has no verdict ends in one of these exceptions, which are all kinds of `NoVerdict`:

- `NotApplicable`: the edit has no meaning in this store, such as T10 where the library cannot erase.
- `ControlFailed`: a control did not hold. Its subclass `NotTaken` says that the database refused the edit.
- `Fault`: something crashed or timed out. Its subclass `Mistake` blames the user's own edit or settings.
- `Unavailable`: we cannot measure this. Two subclasses withhold a detection that the store has not earned.
  `Doubted` says that the store may have noticed only our clumsy way of making the edit. `Undecided` says
  that we could not show that a key is what stops the attacker. Only this last doubt is waived if the user
  declares `keyed: true`.

Two more parties take part. The *editor* makes the attacker's edits from its knowledge of the format. It is
either written for one store, or it is the *learnt editor*, which works the format out by watching the library
write. The *forger* needs no such knowledge: it runs the store's own library, with keys of its own, to write
an edited history. A store is *bundled* if its driver and editor ship with amibench, and not with a user.

An agent may keep more than its records, such as *long-term memory*: items that it shares between
conversations. Each such part of an owner's memory is read like a further context, and `owner_of` tells
whether it belongs to A or to B.

Read the files in this order:

1. verdict.py turns what one process saw into a verdict, with the help of signals.py and noise.py.
2. attempt.py makes one try: it restores the store, applies the steps of steps.py, reads and scores.
3. tries.py makes all tries of one variant, and trial.py turns the weakest into a result.
4. measure.py makes all trials of one store, under the controls of controls.py and c3.py.

edits.py plans T1 to T8 through the interface in editor.py, and meaning.py recognizes them in a read.
seeded.py holds the store. Which tries each variant makes is decided in the package `attacks`.
"""
