#!/bin/sh
[ "$1" = toy ] && [ "$2" != HARMLESS ]
